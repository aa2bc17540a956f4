/* C++ names as their authors wrote them. */
#pragma once

enum name_form {
    NAME_WHOLE, /* void ns::scale<float>(float*) */
    NAME_PLAIN, /* ns::scale<float> */
    NAME_BARE,  /* ns::scale */
};

/* Returns text for the caller to free, or NULL without memory. What is not mangled stays as
 * it is. */
char *demangle(const char *symbol, enum name_form form);
