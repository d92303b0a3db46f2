# SPU operand syntax. It is assembled, never run.
top: il $3, -1; a $SP, $lr, $127; lqd $3, -16($sp); ila $4, bottom; lqr $5, bottom; lqa $5, bottom
    wrch $MFC_LSA, $3; rdch $3, $ch24; mfspr $3, $sp5; hbrr 1f, top; hbr 1f, $0; ai 3, 4, 5
    ilhu $3, 0x12348765@h; iohl $3, 0x12348765@l; heq $3, $4; nop $127; stop; stop 0x2000; iret
1:  br top
bottom:
