# What library.py times.
add_executable(library_timer library_timer.c)
target_link_libraries(library_timer scree scree_flags)
