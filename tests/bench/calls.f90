! The loops of calls.c, through `use mpi`.
program calls
  use mpi
  implicit none
  character(len=16) :: loop, text
  integer :: count, i, ierror, requests(2)
  double precision :: in(1) = 1, out(1)

  call get_command_argument(1, loop)
  call get_command_argument(2, text)
  read (text, *) count
  call MPI_Init(ierror)
  do i = 1, merge(count, 0, loop == 'allreduce')
    call MPI_Allreduce(in, out, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror)
  end do
  do i = 1, merge(count / 3, 0, loop == 'exchange')
    call MPI_Irecv(out, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, requests(1), ierror)
    call MPI_Isend(in, 1, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, requests(2), ierror)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  end do
  call MPI_Finalize(ierror)
end program
