FROM gcr.io/oss-fuzz-base/base-builder-python
COPY . $SRC/project
WORKDIR $SRC/project
COPY .clusterfuzzlite/build.sh $SRC/
