paddock_library(worker_proxy worker_link worker_mask worker_trace proto_rules PkgConfig::event)
