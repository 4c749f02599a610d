tapegrad_test(kernels SOURCES creation_test.cpp integer_product_test.cpp TUNED)
# The scalar version must round each product, as the kernels do.
target_compile_options(kernels_test PRIVATE -O1 -ffp-contract=off)

# Integer products have two more paths on each instruction set.
foreach(set IN LISTS instruction_sets)
  foreach(vnni none emulated)
    add_test(NAME kernels_${set}_vnni_${vnni} COMMAND kernels_test --gtest_filter=Tuned*)
    set_tests_properties(kernels_${set}_vnni_${vnni} PROPERTIES
      ENVIRONMENT "TAPEGRAD_ISA=${set};TAPEGRAD_VNNI=${vnni}"
      SKIP_REGULAR_EXPRESSION "this CPU has no ${set}")
  endforeach()
endforeach()
