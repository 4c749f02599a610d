# Writes OUTPUT: the name of every op, one on each line. It takes the functions from LIBRARY's symbol
# table, so none can be missed; one that is not an op has to be listed here.
set(helpers as_input_on checked_axes checked_dropout checked_id_list checked_ids checked_product_dtype index_put kernel_of
  lie_back_to_back require_same_device require_same_floats widened)

execute_process(COMMAND ${NM} --demangle --defined-only --extern-only ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T tapegrad::[a-z0-9_]+[([]" ops "${symbols}")
string(REGEX REPLACE " T tapegrad::|[([]" "" ops "${ops}")
list(REMOVE_DUPLICATES ops)
list(REMOVE_ITEM ops ${helpers})
list(JOIN ops "\n" lines)
file(WRITE ${OUTPUT} "${lines}\n")
