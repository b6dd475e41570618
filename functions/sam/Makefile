# `sam build` runs this from the top of the checkout or the archive, once for each function. All four have the same jars.
LIB := functions/target/function/lib
BUILT := $(LIB)/sh.tenon.tenon-functions.jar
SOURCES := pom.xml functions/sam $(foreach module,core events infra functions,$(module)/pom.xml $(module)/src/main)

# The build is reproducible, so a jar's modification time is fixed, and only its change time says when it was made.
build-%:
	if [ -f pom.xml ] && { [ ! -f $(BUILT) ] || [ -n "$$(find $(SOURCES) -newermc $(BUILT))" ]; }; then \
	  mvn --batch-mode --quiet -Dquick -Dmaven.test.skip --projects functions --also-make package; \
	fi
	cp -R $(LIB) "$(ARTIFACTS_DIR)/"
