paddock_library(broker_queue broker_tenant m)
