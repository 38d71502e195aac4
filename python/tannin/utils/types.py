from tannin._core import Type

get_dtype = Type.to_dtype
get_element_type = Type
