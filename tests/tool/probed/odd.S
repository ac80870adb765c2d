/* SPDX-License-Identifier: GPL-2.0 */
/* Functions that no compiler would write, and Rust's names. They are never called. */
.macro function name, code:vararg
	.globl \name
	.type \name, @function
\name:	.cfi_startproc
	.irp line, \code
	\line
	.endr
	.cfi_endproc
	.size \name, . - \name
.endm

	function has_data, "jmp 1f", ".byte 0xc3", "1: ret"
	function overlaps, "jz 1f + 1", "1: mov $0xc3, %eax", "ret"
	function undecodable, "jz 1f", ".byte 0x06", "1: ret"
	function returns_elsewhere, "push %rdi", ".cfi_adjust_cfa_offset 8", "ret"
	function runs_on, "inc %eax"
	function empty, "ret"
	function loops, "1: dec %edi", "jnz 1b", "ret"
	function endless, "inc %eax", "ud2"
	function vector, "vpor %xmm0, %xmm0, %xmm0", "ret"
	function _ZN4shop4cart3add17h0123456789abcdefE, "inc %eax", "ret"
	function _ZN4shop4cart3add17hfedcba9876543210E, "dec %eax", "ret"
	function _RINvMCs1234_4shopNtB3_4Cart5totallEB3_, "inc %eax", "ret"

	.type no_unwind, @function
no_unwind:
	inc %eax
	ret

	.section .note.GNU-stack, "", @progbits
