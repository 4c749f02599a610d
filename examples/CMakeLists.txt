add_subdirectory(bert_finetune)
if(NOT SKBUILD)
  add_subdirectory(mlp)
endif()
