paddock_library(proto_report proto_keys PkgConfig::xlsx)
