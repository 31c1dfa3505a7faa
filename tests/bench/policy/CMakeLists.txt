paddock_program(policy-bench proto_rules)
set_target_properties(policy-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
