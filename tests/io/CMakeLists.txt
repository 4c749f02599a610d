find_package(OpenSSL REQUIRED COMPONENTS Crypto)

tapegrad_test(io
  SOURCES
    audio_test.cpp
    checkpoint_file_test.cpp
    files_test.cpp
    hdf5_threads_test.cpp
    hub_download_test.cpp
    hub_setups_test.cpp
    hub_test.cpp
    limits_test.cpp
    lines_test.cpp
    locks_test.cpp
    mock_server.cpp
    public_tables_test.cpp
    pytorch_file_test.cpp safetensors_test.cpp
    table_test.cpp
    tokenizer_test.cpp
    whisper_tokenizer_test.cpp
  LIBRARIES OpenSSL::Crypto PkgConfig::AUDIO PkgConfig::HDF5 PkgConfig::TEXT)
