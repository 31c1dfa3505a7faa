paddock_library(broker_store schema proto_keys PkgConfig::json PkgConfig::pq)
