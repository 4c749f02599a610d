find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET GLOBAL hdf5)
pkg_check_modules(TEXT REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
pkg_check_modules(ARCHIVES REQUIRED IMPORTED_TARGET GLOBAL zlib libzip pugixml)
pkg_check_modules(AUDIO REQUIRED IMPORTED_TARGET GLOBAL sndfile libmpg123 ogg soxr)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

tapegrad_layer(io
  USES core
  LIBRARIES CURL::libcurl nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::ARCHIVES
    PkgConfig::AUDIO PkgConfig::HDF5 PkgConfig::TEXT ${CSV_LIBRARY})
target_include_directories(tapegrad_io SYSTEM PUBLIC $<BUILD_INTERFACE:${PROTOZERO_INCLUDE_DIR}>)
