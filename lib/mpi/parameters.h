/* The vocabulary of calls.def. A parameter's name says what it means, and has one C type wherever
 * it appears. Another language binding needs only another list like this one. */
#pragma once

/* clang-format off */
#define C_TYPE_argc         int *
#define C_TYPE_argv         char ***
#define C_TYPE_required     int
#define C_TYPE_provided     int *
#define C_TYPE_code         int

#define C_TYPE_sendbuf      const void *
#define C_TYPE_comparebuf   const void *
#define C_TYPE_recvbuf      void *
#define C_TYPE_buf          void *
#define C_TYPE_count        int
#define C_TYPE_sendcount    int
#define C_TYPE_recvcount    int
#define C_TYPE_targetcount  int
#define C_TYPE_sendcounts   const int *
#define C_TYPE_recvcounts   const int *
#define C_TYPE_senddispls   const int *
#define C_TYPE_recvdispls   const int *
#define C_TYPE_sendoffsets  const MPI_Aint *
#define C_TYPE_recvoffsets  const MPI_Aint *
#define C_TYPE_type         MPI_Datatype
#define C_TYPE_sendtype     MPI_Datatype
#define C_TYPE_recvtype     MPI_Datatype
#define C_TYPE_targettype   MPI_Datatype
#define C_TYPE_filetype     MPI_Datatype
#define C_TYPE_sendtypes    const MPI_Datatype *
#define C_TYPE_recvtypes    const MPI_Datatype *
#define C_TYPE_op           MPI_Op

#define C_TYPE_peer         int
#define C_TYPE_source       int
#define C_TYPE_root         int
#define C_TYPE_tag          int
#define C_TYPE_recvtag      int
#define C_TYPE_status       MPI_Status *
#define C_TYPE_statuses     MPI_Status *
#define C_TYPE_flag         int *
#define C_TYPE_index        int *
#define C_TYPE_outcount     int *
#define C_TYPE_indices      int *
#define C_TYPE_request      MPI_Request *
#define C_TYPE_requests     MPI_Request *
#define C_TYPE_polled       MPI_Request
#define C_TYPE_matched      MPI_Message *
#define C_TYPE_detached     int *

#define C_TYPE_comm         MPI_Comm
#define C_TYPE_bridge       MPI_Comm
#define C_TYPE_newcomm      MPI_Comm *
#define C_TYPE_oldcomm      MPI_Comm *
#define C_TYPE_group        MPI_Group
#define C_TYPE_info         MPI_Info
#define C_TYPE_infos        const MPI_Info *
#define C_TYPE_color        int
#define C_TYPE_key          int
#define C_TYPE_high         int
#define C_TYPE_reorder      int
#define C_TYPE_indegree     int
#define C_TYPE_outdegree    int
#define C_TYPE_dims         const int *
#define C_TYPE_switches     const int *
#define C_TYPE_degrees      const int *
#define C_TYPE_sources      const int *
#define C_TYPE_targets      const int *
#define C_TYPE_inweights    const int *
#define C_TYPE_weights      const int *
#define C_TYPE_name         const char *
#define C_TYPE_arguments    char **
#define C_TYPE_commands     char **
#define C_TYPE_argumentsets char ***
#define C_TYPE_maxprocs     const int *
#define C_TYPE_codes        int *
#define C_TYPE_descriptor   int

#define C_TYPE_win          MPI_Win
#define C_TYPE_newwin       MPI_Win *
#define C_TYPE_oldwin       MPI_Win *
#define C_TYPE_baseptr      void *
#define C_TYPE_size         MPI_Aint
#define C_TYPE_disp         MPI_Aint
#define C_TYPE_unit         int
#define C_TYPE_mode         int
#define C_TYPE_locktype     int

#define C_TYPE_file         MPI_File
#define C_TYPE_newfile      MPI_File *
#define C_TYPE_oldfile      MPI_File *
#define C_TYPE_offset       MPI_Offset
#define C_TYPE_position     MPI_Offset *
#define C_TYPE_atomic       int

#define UNPACK(...) __VA_ARGS__

/* (a, b) becomes "C_TYPE_a a, C_TYPE_b b". */
#define DECLARE(parameters) DECLARE_LIST(UNPACK parameters)
#define DECLARE_LIST(...) DECLARE_PICK(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__)
#define DECLARE_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) DECLARE_##n
#define DECLARE_1(p) C_TYPE_##p p
#define DECLARE_2(p, ...) DECLARE_1(p), DECLARE_1(__VA_ARGS__)
#define DECLARE_3(p, ...) DECLARE_1(p), DECLARE_2(__VA_ARGS__)
#define DECLARE_4(p, ...) DECLARE_1(p), DECLARE_3(__VA_ARGS__)
#define DECLARE_5(p, ...) DECLARE_1(p), DECLARE_4(__VA_ARGS__)
#define DECLARE_6(p, ...) DECLARE_1(p), DECLARE_5(__VA_ARGS__)
#define DECLARE_7(p, ...) DECLARE_1(p), DECLARE_6(__VA_ARGS__)
#define DECLARE_8(p, ...) DECLARE_1(p), DECLARE_7(__VA_ARGS__)
#define DECLARE_9(p, ...) DECLARE_1(p), DECLARE_8(__VA_ARGS__)
#define DECLARE_10(p, ...) DECLARE_1(p), DECLARE_9(__VA_ARGS__)
#define DECLARE_11(p, ...) DECLARE_1(p), DECLARE_10(__VA_ARGS__)
#define DECLARE_12(p, ...) DECLARE_1(p), DECLARE_11(__VA_ARGS__)
#define DECLARE_13(p, ...) DECLARE_1(p), DECLARE_12(__VA_ARGS__)

/* The list () of a function without parameters. */
#define C_TYPE_ void
/* clang-format on */
