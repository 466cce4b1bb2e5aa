# These ask for impossible sizes and alignments, and use a block after realloc has refused it.
target_compile_options(contract_edges PRIVATE -w)
target_compile_options(contract_operators PRIVATE -fsized-deallocation)
target_compile_options(contract_own_operators PRIVATE -fsized-deallocation
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-sized-deallocation -Wno-mismatched-new-delete>)
