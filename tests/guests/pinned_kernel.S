/* Two threads of all that the software designs ask of the simulator: a DAX file, a runtime's notes,
 * RTM, a parked spin loop, a SIGSEGV handler, swap, ReCoW's views and, with -DOBJECTS, an object.
 * Like pinned.S it has no compiler or C library in it, so its stats are the same on every machine. */
#include <asm/unistd.h>

/* As in host_abi.h, obj_abi.h and pmo_abi.h. */
#define DOORBELL 0x1fff00000000
#define BEGUN 65
#define COMMITTING 66
#define ACKNOWLEDGED 67
#define CAUSE 71
#define OBJ_MAP 1000
#define OBJ_REMAP 1001
#define PMO_CREATE 1010
#define PMO_ATTACH 1011
#define PMO_SYNC 1014
#define PMO_REATTACH 1016

#define THREAD_FLAGS 0x210f00 /* CLONE_VM, FS, FILES, SIGHAND, THREAD and CHILD_CLEARTID */
#define POOL_FD 3
#define SWAP_FD 4
#define POOL 0x20000000
#define VIEW 0x30000000
#define OBJECT 0x40000000
/* DRAM. */
#define SCRATCH 0x10000000
#define COUNTER (SCRATCH + 0)
#define CHILD (SCRATCH + 64)
#define GO (SCRATCH + 128)
#define MOVE (SCRATCH + 192)
#define VIEW_TABLE (SCRATCH + 0x1000)
#define GUARDED (SCRATCH + 0x2000)
#define STACKS (SCRATCH + 0x20000)

  .macro sys number, a=$0, b=$0, c=$0, d=$0, e=$0, f=$0
  mov \a, %rdi
  mov \b, %rsi
  mov \c, %rdx
  mov \d, %r10
  mov \e, %r8
  mov \f, %r9
  mov $\number, %eax
  syscall
  test %rax, %rax
  js failed
  .endm

  .text
  .globl _start
_start:
  sys __NR_mmap, $SCRATCH, $0x40000, $3, $0x32, $-1 /* private, fixed and anonymous */
  sys __NR_open, $poolName, $0x42, $0666
  sys __NR_open, $swapName, $2
  sys __NR_ftruncate, $POOL_FD, $0x100000
  sys __NR_mmap, $POOL, $0x100000, $3, $0x11, $POOL_FD /* shared and fixed */
  sys OBJ_MAP, $VIEW, $0x10000, $POOL_FD, $0, $VIEW_TABLE
  sys __NR_rt_sigaction, $11, $action, $0, $8
#ifdef OBJECTS
  sys PMO_CREATE, $key, $key, $3, $0x20000, $OBJECT
  sys PMO_ATTACH, $key, $key, $3
#endif
  movabs $DOORBELL, %r15
  movabs $6364136223846793005, %rbp
  movl $1, CHILD
  sys __NR_clone, $THREAD_FLAGS, $STACKS+0x10000, $0, $CHILD
  mov %eax, %r12d
  mov $GUARDED, %r13d
  test %eax, %eax
  jz child
  mov $STACKS, %esp
  call rounds
  sys __NR_nanosleep, $nap
  movl $1, GO
1:
  mov $__NR_futex, %eax
  mov $CHILD, %edi
  xor %esi, %esi
  mov $1, %edx
  xor %r10d, %r10d
  syscall
  cmpl $0, CHILD
  jne 1b
  sys __NR_exit_group

child:
  add $0x1000, %r13
  call rounds
1:
  pause
  cmpl $0, GO
  je 1b
  sys __NR_exit

failed:
  mov $__NR_exit_group, %eax
  mov $1, %edi
  syscall

rounds:
  mov $160, %ebx
round:
  imul %rbp, %r12
  inc %r12
  mov %r12, %r14
  shr $40, %r14
  and $0x1ffc0, %r14d
  movq $0, 8 * BEGUN(%r15)
  xbegin 1f
  incq COUNTER
  add VIEW, %rax
  test $3, %bl
  jnz 2f
  xabort $1
2:
  xend
1:
  lea POOL + 1(%r14), %rax /* its next write is the log's */
  mov %rax, 8 * CAUSE(%r15)
  mov %r12, POOL(%r14)
  clwb POOL(%r14)
  movnti %r12, POOL + 0x40000(%r14)
#ifdef OBJECTS
  mov %r12, OBJECT(%r14)
#endif
  movq $0, 8 * COMMITTING(%r15)
  sfence
  movq $0, 8 * ACKNOWLEDGED(%r15)
  test $15, %bl
  jnz 3f
  sys __NR_mprotect, %r13, $0x1000, $1
  mov %r12, (%r13)
  sys __NR_pwrite64, $SWAP_FD, %r13, $0x1000, %r14
  sys __NR_pread64, $SWAP_FD, %r13, $0x1000, %r14
  sys __NR_pwrite64, $POOL_FD, %r13, $200, %r14
  mov %r12, POOL + 0x80000(%r14)
  sys __NR_msync, $POOL+0x80000, $0x20000, $4
  mov %ebx, MOVE + 4
  sys OBJ_REMAP, $VIEW, $MOVE, $1
#ifdef OBJECTS
  sys PMO_SYNC, $OBJECT, $1
  test $63, %bl
  jnz 3f
  sys PMO_REATTACH, $OBJECT
#endif
3:
  dec %ebx
  jnz round
  ret

handler:
  sys __NR_mprotect, %r13, $0x1000, $3
  ret
restorer:
  mov $__NR_rt_sigreturn, %eax
  syscall

  .balign 8
action:
  .quad handler, 0x4000000, restorer, 0 /* SA_RESTORER */
nap:
  .quad 0, 2000000
poolName:
  .asciz "/pmem/pinned"
swapName:
  .asciz "/dev/swap"
key:
  .asciz "pinned"

  .section .note.GNU-stack, "", @progbits
