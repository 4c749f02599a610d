find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET GLOBAL hdf5)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
pkg_check_modules(SNDFILE REQUIRED IMPORTED_TARGET GLOBAL sndfile)
pkg_check_modules(MPG123 REQUIRED IMPORTED_TARGET GLOBAL libmpg123)
pkg_check_modules(OGG REQUIRED IMPORTED_TARGET GLOBAL ogg)
pkg_check_modules(SOXR REQUIRED IMPORTED_TARGET GLOBAL soxr)
find_library(CSV_LIBRARY csv REQUIRED)

tapegrad_layer(io
  SOURCES
    src/companion_files.cpp
    src/digest.cpp
    src/file.cpp
    src/files.cpp
    src/folder_lock.cpp
    src/folder_update.cpp
    src/json.cpp
    src/lines.cpp
    src/output_guard.cpp
    src/owner.cpp
    src/temporary.cpp
    src/text.cpp
    src/text_input.cpp
    src/whisper_languages.cpp
    src/audio/audio.cpp
    src/audio/decoder.cpp
    src/audio/mpeg_decoder.cpp
    src/audio/ogg_pages.cpp
    src/audio/resampler.cpp
    src/audio/seekable.cpp
    src/hub/cache.cpp
    src/hub/environment.cpp
    src/hub/http.cpp
    src/hub/hub.cpp
    src/hub/partial_blob.cpp
    src/hub/remote_model.cpp
    src/hub/retry.cpp
    src/table/delimited_source.cpp
    src/table/dialect.cpp
    src/table/json_source.cpp
    src/table/record_reader.cpp
    src/table/table.cpp
    src/table/title.cpp
    src/tensors/checkpoint_reader.cpp
    src/tensors/checkpoint_seal.cpp
    src/tensors/checkpoint_writer.cpp
    src/tensors/hdf5_handle.cpp
    src/tensors/model_weights.cpp
    src/tensors/npy.cpp
    src/tensors/safetensors.cpp
    src/tokenizer/added_tokens.cpp
    src/tokenizer/byte_pairs.cpp
    src/tokenizer/character_map.cpp
    src/tokenizer/model_files.cpp
    src/tokenizer/normalizer.cpp
    src/tokenizer/pipeline.cpp
    src/tokenizer/post_processor.cpp
    src/tokenizer/pre_tokenizer.cpp
    src/tokenizer/saved_files.cpp
    src/tokenizer/setting.cpp
    src/tokenizer/tokenizer.cpp
    src/tokenizer/unicode.cpp
    src/tokenizer/unigram.cpp
    src/tokenizer/whisper_prefix.cpp
    src/tokenizer/word_piece.cpp
  USES core
  LIBRARIES
    CURL::libcurl
    nlohmann_json::nlohmann_json
    OpenSSL::Crypto
    PkgConfig::HDF5
    PkgConfig::MPG123
    PkgConfig::OGG
    PkgConfig::SNDFILE
    PkgConfig::SOXR
    PkgConfig::UTF8PROC
    ${CSV_LIBRARY})
