paddock_program(fill-ledger broker_engine)
set_target_properties(fill-ledger PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
