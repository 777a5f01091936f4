# Writes OUTPUT, which defines `tidy::buildId` as a hash of the contents of FILES.
foreach(file IN LISTS FILES)
  file(SHA256 "${file}" hash)
  string(SHA256 id "${id}${hash}")
endforeach()
file(WRITE "${OUTPUT}" "namespace tidy { extern const char *const buildId = \"${id}\"; }\n")
