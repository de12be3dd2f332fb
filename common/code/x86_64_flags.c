/* Says what an x86-64 instruction does with the arithmetic flags. Safe everywhere. */
#include "common/code/x86_64.h"

/*   r  reads them   s  sets them   .  neither   and, by ModRM's middle field:
 *   g  reads for 2 and 3 (through the carry), else sets   n  sets but for 2 (NOT)
 *   i  sets for 0 and 1 (INC, DEC)                        f  sets for the x87's comparisons */
static const char one_byte_use[] = "ssssss..ssssss.."  /* 00 */
                                   "rrrrrr..rrrrrr.."  /* 10 */
                                   "ssssss..ssssss.."  /* 20 */
                                   "ssssss..ssssss.."  /* 30 */
                                   "................"  /* 40 */
                                   "................"  /* 50 */
                                   ".........s.s...."  /* 60 */
                                   "rrrrrrrrrrrrrrrr"  /* 70 */
                                   "gg.gss.........."  /* 80 */
                                   "............rssr"  /* 90 */
                                   "......ssss....ss"  /* a0 */
                                   "................"  /* b0 */
                                   "gg.............."  /* c0 */
                                   "gggg.......f...f"  /* d0 */
                                   "rr.............."  /* e0 */
                                   ".....rnnss....ii"; /* f0 */

static const char two_byte_use[] = "ssss............"  /* 00 */
                                   "................"  /* 10 */
                                   "..............ss"  /* 20 */
                                   "................"  /* 30 */
                                   "rrrrrrrrrrrrrrrr"  /* 40 */
                                   "................"  /* 50 */
                                   "................"  /* 60 */
                                   "................"  /* 70 */
                                   "rrrrrrrrrrrrrrrr"  /* 80 */
                                   "rrrrrrrrrrrrrrrr"  /* 90 */
                                   "...sss.....sss.s"  /* a0 */
                                   "ss.s....s.ssss.."  /* b0 */
                                   "ss.....s........"  /* c0 */
                                   "................"  /* d0 */
                                   "................"  /* e0 */
                                   "................"; /* f0 */

static char letter_of(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    bool is_vector = instruction->prefixes & X86_VECTOR;
    switch (instruction->map) {
    case X86_MAP_ONE_BYTE:
        return one_byte_use[opcode];
    case X86_MAP_0F:
        if (!is_vector)
            return two_byte_use[opcode];
        return (opcode & 0xfe) == 0x2e || (opcode & 0xfe) == 0x98 ? 's' : '.'; /* comis, ktest */
    case X86_MAP_0F38:
        if (opcode == 0xf6 && !is_vector) /* adcx, adox */
            return 'r';
        return opcode == 0x17 || (opcode & 0xfe) == 0x0e || (is_vector && opcode >= 0xf2) ? 's'
                                                                                          : '.';
    default:
        return (opcode & 0xfc) == 0x60 ? 's' : '.'; /* the string comparisons */
    }
}

enum x86_flag_use x86_flag_use(const struct x86_instruction *instruction)
{
    unsigned extension = instruction->reg & 7;
    switch (letter_of(instruction)) {
    case 'r':
        return X86_READS_FLAGS;
    case 's':
        return X86_SETS_FLAGS;
    case 'g':
        return extension == 2 || extension == 3 ? X86_READS_FLAGS : X86_SETS_FLAGS;
    case 'n':
        return extension == 2 ? X86_KEEPS_FLAGS : X86_SETS_FLAGS;
    case 'i':
        return extension <= 1 ? X86_SETS_FLAGS : X86_KEEPS_FLAGS;
    case 'f':
        return !instruction->has_memory && extension >= 5 ? X86_SETS_FLAGS : X86_KEEPS_FLAGS;
    default:
        return X86_KEEPS_FLAGS;
    }
}
