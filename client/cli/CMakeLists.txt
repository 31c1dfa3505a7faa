# libcsv has no pkg-config file.
find_library(CSV_LIBRARY csv REQUIRED)

paddock_library(client_cli client_dev proto_report ${CSV_LIBRARY})
paddock_program(paddock client_cli)
