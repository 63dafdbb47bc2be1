lib_LTLIBRARIES = libstamps.la
libstamps_la_SOURCES = core/stamps.c
include_HEADERS = core/stamps.h
