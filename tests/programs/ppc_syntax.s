# PowerPC operand syntax. It is assembled, never run.
top: lis r3, 0x12348765@ha; addi %r3, 3, 0x12348765@l; ori 3, 3, 0x12348765@h
    lwz r3, (bottom - top)@l(sp); li 4, 0x123456789abcdef0@highest
    cmpw r3, r4; cmpwi cr7, r3, -1; cmp 0, 1, 3, 4; cmplwi 3, 0xffff
    beq+ top; bne- cr7, bottom; bdnz+ top; beqlr-; bc+ 12, 4*cr2+gt, top; bt eq, top; bnectr+ 1
    crxor 4*cr1+eq, lt, 31; rlwinm 3, 4, 5, 0xff00; rlwinm 3, 4, 0, 0xf000000f; rlwimi 3, 4, 0, -1
    b .+8; b 8; li 3, 0xffffffff; sync; dcbt 0, 3; sc; LWZ R3, 0(R4)
bottom:
