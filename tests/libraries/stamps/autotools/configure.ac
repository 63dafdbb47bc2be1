AC_INIT([stamps], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
LT_INIT
AC_SUBST([WIDTH], [8])
AC_DEFINE([STAMPS_SEAL], [824639624u])
AC_CONFIG_FILES([Makefile core/stamps_width.h])
AC_OUTPUT
