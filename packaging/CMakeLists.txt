include(GNUInstallDirs)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/postern.1 ${manual}/postern ${manual}/_postern ${manual}/postern.fish
  COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/manual.py $<TARGET_FILE:postern> ${manual}
  DEPENDS manual.py postern postern-hub
  COMMENT "Writing the man page and the completions")
add_custom_target(manual ALL DEPENDS ${manual}/postern.1)

install(TARGETS postern postern-hub)
install(FILES ${manual}/postern.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual}/postern DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/postern.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
# Debian's zsh looks in one folder under /usr, and in another under /usr/local.
install(FILES ${manual}/_postern DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(FILES ${manual}/_postern DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES postern-hub.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Postern project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "security gateway for AI agents and CI jobs")
set(CPACK_PACKAGE_DESCRIPTION "One policy says what a command may touch, start and send. A sandbox and a
proxy enforce it, and each decision goes into a signed, append-only log.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap (>= 0.12), ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "podman, qemu-system-x86, postgresql")
include(CPack)
