# Expressions, macros and data, for either processor.
    .set size, 3 * 4 + (1 << 2 | 1) - 010 + 0b11 + 'a - 'a'   /* a comment
    of two lines */
    count = 2; count = count + 1     # two statements
start:
    .macro pair first, second=7, rest:vararg
    .if \first > 2 && \second != 0
    .long \first, \second
    .elseif \first == 2
    .short \second, \@
    .else
    .exitm
    .endif
    .ifnb \rest
    .byte \rest
    .endif
    .endm
    pair 1
    PAIR 2 9
    pair 3, 4, 1, 2, 3, 4
    pair second=5, first=count + 1
    .rept count
1:  .long 1f - 1b, . - start, 2 + 3 & 4, -7 / 2, -7 % 2, ~0 >> 60, !5, 1 < 2, size
1:
    .endr
    .irp n, 1, 22
    .irpc digit, 345
    .byte \n\()\digit
    .endr
    .endr
    .ifdef missing
    .error "unreachable"
    .endif
    .ascii "a;#\n\x41\101\""
    .string "b", ""
    .balign 4, 0x55
    .fill 2, 2, 0x1234
    .fill 1, 8, 0x12345678
    .space 4, 9
    .float 1.5, -0.1
    .double 1e300
    .quad -2, end - start
    .p2align 4
    nop
    .balign 64
    .p2align 8,,16
    .org . + 8
end:
