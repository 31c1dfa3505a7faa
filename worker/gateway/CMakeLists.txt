paddock_library(worker_gateway common_http proto_mapping proto_rules worker_link worker_mask
                worker_meter worker_proxy worker_trace)
