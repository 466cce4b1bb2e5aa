# Generates 10,000 rules with their own variables, and brings them up to date without a shell.
digits := 0 1 2 3 4 5 6 7 8 9
hundred := $(foreach a,$(digits),$(addprefix $a,$(digits)))
define module
$1/$2.o: flags := $(patsubst %,-D$1_%,$(digits))
$1/$2.o: $(addprefix $1/header,$(digits)) ; $$(eval last := $$(sort $$(flags) $$^))
$1: $1/$2.o
endef
all: $(hundred) ; $(info $(words $^) $(last))
$(foreach a,$(hundred),$(eval $(addprefix $a/header,$(digits)): ;))
$(foreach a,$(hundred),$(foreach b,$(hundred),$(eval $(call module,$a,$b))))
