# Each address has several names, of which `chosen_*` must win; and symbols with odd sizes.
        .macro function name, binding, size=16
        .\binding "\name"
        .type "\name", @function
        .size "\name", \size
"\name":
        .endm

        .text
        function __GI_a_long_internal_name, local
        function ___chosen_internal, local
        .skip 16
        function a_much_longer_local_name, local
        function chosen_exported, weak
        .skip 16
        function __a_name_with_underscores, globl
        function chosen_plain, weak
        .skip 16
        function an_older_and_longer@V1, globl
        function chosen_version@@V2, globl
        .skip 16
        function a_weak_and_longer_name, weak
        function chosen_global, globl
        .skip 16
        function short, globl
        function chosen_longer, globl
        .skip 16
        function chosen_short_size, globl, 8
        .skip 16
chosen_label:
        .skip 16

        .globl absolute
        .type absolute, @function
        .size absolute, 0x100000
        .set absolute, 0
        .section .note.GNU-stack, "", @progbits
