paddock_library(proto_rules proto_keys PkgConfig::pcre)
