/* The least of a Go program: one function of 32 bytes, with a call inlined in its second half. */
    .text
    .globl _start
_start:
    .fill 32

    .section .gopclntab, "a"
header:
    .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 1, 1, 0, names - header, units - header, files - header, steps - header, index - header
names:
    .asciz "main.main"
inlined:
    .asciz "main.inlined"
units:
    .long 0
files:
    .asciz "/main.go"
steps:
    .byte 0
constant:
    .byte 2, 32, 0
lines:
    .byte 20, 16, 4, 16, 0
calls:
    .byte 0, 16, 2, 16, 0
index:
    .long 0, function - index, 32
function:
    .long 0, 0, 0, 0, constant - steps, constant - steps, lines - steps, 3, 0, 8
    .byte 0, 0, 0, 4
    .long 0, 0, calls - steps, -1, -1, -1, 0
tree:
    .long 0, inlined - names, 4, 11

    .section .noptrdata, "aw"
    .quad header, names
    .fill 20, 8
    .quad _start
    .fill 17, 8
    .quad tree
