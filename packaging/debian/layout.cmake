# CPack runs this on the staged files, to follow Debian where it differs from a plain install.

set(share ${CPACK_TEMPORARY_DIRECTORY}/main/usr/share)
if(EXISTS ${share}/zsh/site-functions)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
# The licence is there as `copyright`, and the README links to this name.
file(CREATE_LINK copyright ${share}/doc/freshet/LICENSE SYMBOLIC)
