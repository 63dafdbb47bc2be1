CC = gcc

tool: cli/main.c libstamps.a
	$(CC) -Icore -o $@ $^

libstamps.a: core/stamps.c stamps_width.h
	cd core && $(CC) -I.. -DSTAMPS_SEAL=824639624u -c stamps.c
	ar rcs $@ core/stamps.o

stamps_width.h: core/stamps_width.h.in
	sed s/@WIDTH@/8/ $< >$@

install:
	install -D core/stamps.h $(DESTDIR)$(PREFIX)/include/stamps.h
