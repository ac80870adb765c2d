# SPDX-License-Identifier: GPL-2.0
#
# KDIR=DIR selects another kernel source tree, which only apply and unapply change.
# FORCE=1 has apply and patches accept an untested version of Linux.

PREFIX ?= /usr/local
DURATION ?= 60
force := $(if $(filter-out 0,$(FORCE)),--force)

ifdef KDIR
# A shell leaves the tilde in KDIR=~/linux to us.
override KDIR := $(shell realpath -m -- "$(patsubst ~/%,$(HOME)/%,$(KDIR))")
export KDIR
endif

.PHONY: help demo check test lint kunit bench torture matrix mutations callers apply \
	unapply module tool library install deb patches docs clean

help:
	@echo 'demo      boot a kernel, run a workload and print the table (TARGET=debian-6.12)'
	@echo 'check     run the quick tests, before a commit; builds no kernel'
	@echo 'test      run the checks and tests (ONLY="lint kunit" picks suites)'
	@echo 'lint      run the static checks alone'
	@echo 'kunit     run the KUnit suites alone, on UML'
	@echo 'bench     run the benchmarks (ONLY picks parts; TARGET=native times this machine)'
	@echo 'torture   run the torture test for DURATION seconds on TARGET'
	@echo 'matrix    test on all of Debian'\''s kernels, Linux 7.3, PREEMPT_RT, i386 and arm64'
	@echo 'mutations break the code in many ways, and check that the tests notice'
	@echo 'callers   compile every caller of a wrapped wait under allmodconfig'
	@echo 'apply     add the project to the kernel tree KDIR; unapply takes it out'
	@echo 'module    build latency_stats.ko for the running kernel, or for KERNELDIR'
	@echo 'tool      build the codetag tool'
	@echo 'library   build libcodetag and the sample server'
	@echo 'install   install the tool and the library under PREFIX and DESTDIR'
	@echo 'deb       build the Debian packages of the tool, the module and the library'
	@echo '          (ARCH=arm64 cross-builds them)'
	@echo 'patches   write a series for git am'
	@echo 'docs      build the manual as HTML'
	@echo 'clean     remove build/, which holds all output'

demo:
	@scripts/demo $(TARGET)

check:
	@tests/run quick-guest quick-host

test:
	@tests/run $(ONLY)

lint kunit matrix mutations:
	@tests/run $@

bench:
	@tests/bench/run $(if $(TARGET),--target $(TARGET)) $(ONLY)

torture:
	@tests/torture/run $(or $(TARGET),x86_64-debug) $(DURATION)

callers:
	@scripts/check-callers

apply:
	@scripts/apply $(force) "$$KDIR"

unapply:
	@scripts/apply --reverse "$$KDIR"

module:
	@scripts/build-module "$(patsubst ~/%,$(HOME)/%,$(KERNELDIR))"

tool:
	@scripts/need-packages $$(sed 's/#.*//' tools/codetag/packages)
	@$(MAKE) -s -C tools/codetag

library:
	@scripts/need-packages gcc libc6-dev
	@$(MAKE) -s -C samples/server

install: tool
	@$(MAKE) -s -C tools/codetag install PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)'
	@$(MAKE) -s -C tools/libcodetag install PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)'

deb:
	@scripts/make-deb $(if $(ARCH),--arch $(ARCH))

patches:
	@scripts/make-patches $(force)

docs:
	@scripts/build-docs

clean:
	rm -rf build
