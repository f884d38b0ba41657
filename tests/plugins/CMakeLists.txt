# What tests/cli/plugins.sh loads.
add_library(varied_plugin MODULE varied_plugin.c)
set_target_properties(varied_plugin PROPERTIES PREFIX "")
target_link_libraries(varied_plugin scree_flags MPI::MPI_C)
