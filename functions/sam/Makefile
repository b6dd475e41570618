# `sam build` runs this from the top of the checkout, once for each function. All four have the same jars.
LIB := functions/target/function/lib
BUILT := $(LIB)/sh.tenon.tenon-functions.jar
# Directories count too, so that a deleted file is noticed.
SOURCES := pom.xml $(foreach module,core events infra functions,$(module)/pom.xml $(shell find $(module)/src/main))

build-%: $(BUILT)
	cp -R $(LIB) "$(ARTIFACTS_DIR)/"

$(BUILT): $(SOURCES)
	mvn --batch-mode --quiet -Dquick -Dmaven.test.skip --projects functions --also-make package
	touch $@
