# SPDX-License-Identifier: GPL-2.0

# Backports make a version number say little. So each file in probes/ is compiled against this
# kernel, and if NAME.c passes, features.h defines TSTAT_HAVE_NAME for all of our files.
tstat-probes := $(basename $(notdir $(wildcard $(tstat-src)/host/probes/*.c)))
tstat-verdicts := $(tstat-probes:%=probe-%.h)

tstat-probe-flags = $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-include $(srctree)/include/linux/compiler_types.h -DKBUILD_MODNAME='"probe"' \
	-fsyntax-only -Wno-error \
	$(addprefix -Werror=, implicit-function-declaration incompatible-pointer-types int-conversion)

quiet_cmd_tstat_probe = PROBE   $*
      cmd_tstat_probe = if $(CC) $(tstat-probe-flags) $< 2>$(@:.h=.log); \
	then echo $* | tr a-z A-Z | sed 's/.*/$(pound)define TSTAT_HAVE_& 1/'; fi >$@

$(addprefix $(obj)/, $(tstat-verdicts)): $(obj)/probe-%.h: $(tstat-src)/host/probes/%.c \
		$(objtree)/include/config/auto.conf $(srctree)/Makefile FORCE
	$(call if_changed,tstat_probe)

# What is declared need not be exported. Built in, there may be no such file, and no need.
filechk_tstat_features = cat $(real-prereqs); \
	! grep -qsw seq_buf_puts $(objtree)/Module.symvers || \
	echo '$(pound)define TSTAT_EXPORTS_SEQ_BUF_PUTS 1'

$(obj)/features.h: $(addprefix $(obj)/, $(tstat-verdicts)) FORCE
	$(call filechk,tstat_features)

targets += $(tstat-verdicts)
clean-files += features.h $(tstat-verdicts:.h=.log)
ccflags-y += -include $(obj)/features.h -include $(tstat-src)/host/floor.h
