add_library(faults MODULE faults.c)
target_compile_definitions(faults PRIVATE _GNU_SOURCE)
target_compile_options(faults PRIVATE -fvisibility=default -fno-sanitize=all)
target_link_options(faults PRIVATE -fno-sanitize=all)
