paddock_library(broker_http broker_engine common_http proto_mapping proto_report PkgConfig::tls)
