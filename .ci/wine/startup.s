# The parts of a program that Microsoft's static C runtime would add.
        .intel_syntax noprefix
        .text

        .globl mainCRTStartup
        .seh_proc mainCRTStartup
mainCRTStartup:
        sub rsp, 40
        .seh_stackalloc 40
        .seh_endprologue
        # Rust asks Windows for its arguments.
        xor ecx, ecx
        xor edx, edx
        call main
        mov ecx, eax
        call ExitProcess
        int3
        .seh_endproc

# Touches each page of a frame of rax bytes, so that the stack grows to it. Wine's own does nothing.
        .globl __chkstk
__chkstk:
        lea r10, [rsp + 8]
        mov r11, r10
        sub r11, rax
2:      sub r10, 4096
        cmp r10, r11
        cmovb r10, r11
        test byte ptr [r10], al
        cmp r10, r11
        jne 2b
        ret

# The linker sorts sections by the text after the `$`, so these pairs enclose everybody else's.
        .section .tls, "dw"
locals: .byte 0
        .section .tls$ZZZ, "dw"
locals_end:
        .byte 0
        .section .CRT$XLA, "dr"
        .balign 8
before_callbacks:
        .quad 0
        .section .CRT$XLZ, "dr"
        .balign 8
        .quad 0

        .section .rdata, "dr"
        .balign 8
# IMAGE_TLS_DIRECTORY64
        .globl _tls_used
_tls_used:
        .quad locals, locals_end, _tls_index, before_callbacks + 8
        .long 0, 0
# A panic's type descriptor points here, and nothing reads it.
        .globl "??_7type_info@@6B@"
"??_7type_info@@6B@":
        .quad 0

        .data
        .balign 4
        .globl _tls_index, _fltused
_tls_index:
        .long 0
_fltused:
        .long 0
