# Examples of the C API and of plugins. tests/cli/plugins.sh runs them.
foreach(name train_rows minimize_callback predict_threads watch_and_stop)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} scree Threads::Threads m)
endforeach()

# A plugin needs the header alone.
foreach(name decay_model rosenbrock_function)
  add_library(${name} MODULE ${name}.c)
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} m)
endforeach()
