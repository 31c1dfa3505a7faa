paddock_program(paddock-bench client_lib)
set_target_properties(paddock-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_subdirectory(ledger)
add_subdirectory(policy)
