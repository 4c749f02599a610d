add_executable(bert_finetune flags.cpp habits.cpp instruments.cpp main.cpp outputs.cpp progress.cpp)
target_link_libraries(bert_finetune PRIVATE console)
