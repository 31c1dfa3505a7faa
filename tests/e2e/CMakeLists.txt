paddock_tests(e2e-tests test_support)
add_dependencies(e2e-tests fill-ledger)
