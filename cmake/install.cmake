set(programs bert_finetune whisper_transcribe)

if(SKBUILD)
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS tapegrad ${programs} DESTINATION ${library_folder})
  foreach(program IN LISTS programs)
    install(PROGRAMS python/launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${program})
  endforeach()
  return()
endif()

include(CMakePackageConfigHelpers)

set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS ${programs})
install(TARGETS tapegrad EXPORT tapegrad INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tapegrad)
install(EXPORT tapegrad NAMESPACE tapegrad:: FILE tapegrad-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tapegrad-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tapegrad-config-version.cmake DESTINATION ${package_dir})
