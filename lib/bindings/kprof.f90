! kprof.h for Fortran 2008. Trailing blanks are dropped from all text.
module kprof
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: kprof_range_push, kprof_range_pop, kprof_mark, kprof_counter, kprof_note, kprof_flush
    public :: kprof_frame, kprof_frame_end, kprof_pause, kprof_resume, kprof_is_recording
    public :: kprof_set_output
    public :: kprof_logger_get, kprof_log, kprof_log_is_on, kprof_log_stack, kprof_log_flush
    public :: kprof_timer_new, kprof_timer_free, kprof_timer_set_stream, kprof_timer_print
    public :: kprof_timer_append, kprof_step_start, kprof_step_stop, kprof_step_switch

    integer(c_int), parameter, public :: KPROF_LEVEL_INFO = 1, KPROF_LEVEL_VERBOSE = 2

    abstract interface
        subroutine takes_nothing() bind(c)
        end subroutine
        subroutine takes_text(text) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
        end subroutine
        subroutine takes_object(object) bind(c)
            import
            type(c_ptr), value :: object
        end subroutine
        integer(c_int) function gives_int() bind(c)
            import
        end function
        integer(c_int) function asks_object(object, number) bind(c)
            import
            type(c_ptr), value :: object
            integer(c_int), value :: number
        end function
    end interface

    procedure(takes_nothing), bind(c) :: kprof_range_pop, kprof_frame_end, kprof_pause, kprof_resume
    procedure(takes_object), bind(c) :: kprof_log_flush, kprof_timer_free
    procedure(gives_int), bind(c) :: kprof_flush
    procedure(gives_int), bind(c, name="kprof_is_recording") :: c_is_recording
    procedure(takes_nothing), bind(c, name="kprof_frame") :: c_frame
    procedure(takes_text), bind(c, name="kprof_range_push") :: c_range_push
    procedure(takes_text), bind(c, name="kprof_mark") :: c_mark
    procedure(takes_text), bind(c, name="kprof_frame_named") :: c_frame_named
    procedure(asks_object), bind(c, name="kprof_log_is_on") :: c_log_is_on
    procedure(asks_object), bind(c, name="kprof_timer_print") :: c_timer_print

    interface
        subroutine c_counter(name, number) bind(c, name="kprof_counter")
            import
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: number
        end subroutine
        subroutine c_note(key, text) bind(c, name="kprof_note")
            import
            character(kind=c_char), intent(in) :: key(*), text(*)
        end subroutine
        integer(c_int) function c_set_output(path) bind(c, name="kprof_set_output")
            import
            character(kind=c_char), intent(in) :: path(*)
        end function
        type(c_ptr) function c_logger_get(name) bind(c, name="kprof_logger_get")
            import
            character(kind=c_char), intent(in) :: name(*)
        end function
        subroutine c_log_text(logger, level, text) bind(c, name="kprof_log_text")
            import
            type(c_ptr), value :: logger
            integer(c_int), value :: level
            character(kind=c_char), intent(in) :: text(*)
        end subroutine
        subroutine kprof_log_stack(logger, level) bind(c)
            import
            type(c_ptr), value :: logger
            integer(c_int), value :: level
        end subroutine
        type(c_ptr) function kprof_timer_new() bind(c)
            import
        end function
        subroutine kprof_timer_set_stream(timer, stream) bind(c)
            import
            type(c_ptr), value :: timer, stream
        end subroutine
        subroutine c_step_start(timer, name, parameters) bind(c, name="kprof_step_start")
            import
            type(c_ptr), value :: timer
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), intent(in) :: parameters(*)
        end subroutine
        real(c_double) function kprof_step_stop(timer) bind(c)
            import
            type(c_ptr), value :: timer
        end function
        real(c_double) function c_step_switch(timer, name, parameters) &
                bind(c, name="kprof_step_switch")
            import
            type(c_ptr), value :: timer
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), intent(in) :: parameters(*)
        end function
        integer(c_int) function c_timer_append(timer, path, with_total) &
                bind(c, name="kprof_timer_append")
            import
            type(c_ptr), value :: timer
            character(kind=c_char), intent(in) :: path(*)
            integer(c_int), value :: with_total
        end function
    end interface

contains

    pure function c_text(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: c_text
        c_text = text
        c_text(len(c_text):) = c_null_char
    end function

    subroutine kprof_range_push(name)
        character(*), intent(in) :: name
        call c_range_push(c_text(name))
    end subroutine

    subroutine kprof_mark(name)
        character(*), intent(in) :: name
        call c_mark(c_text(name))
    end subroutine

    subroutine kprof_counter(name, number)
        character(*), intent(in) :: name
        real(c_double), intent(in) :: number
        call c_counter(c_text(name), number)
    end subroutine

    subroutine kprof_note(key, text)
        character(*), intent(in) :: key, text
        call c_note(c_text(key), c_text(text))
    end subroutine

    subroutine kprof_frame(name)
        character(*), intent(in), optional :: name
        if (present(name)) then
            call c_frame_named(c_text(name))
        else
            call c_frame()
        end if
    end subroutine

    logical function kprof_is_recording()
        kprof_is_recording = c_is_recording() /= 0
    end function

    integer function kprof_set_output(path)
        character(*), intent(in) :: path
        kprof_set_output = c_set_output(c_text(path))
    end function

    type(c_ptr) function kprof_logger_get(name)
        character(*), intent(in) :: name
        kprof_logger_get = c_logger_get(c_text(name))
    end function

    logical function kprof_log_is_on(logger, level)
        type(c_ptr), intent(in) :: logger
        integer(c_int), intent(in) :: level
        kprof_log_is_on = c_log_is_on(logger, level) /= 0
    end function

    subroutine kprof_log(logger, level, text)
        type(c_ptr), intent(in) :: logger
        integer(c_int), intent(in) :: level
        character(*), intent(in) :: text
        call c_log_text(logger, level, c_text(text))
    end subroutine

    ! Keys and values in turn, as C wants them. `list` points into `store`.
    subroutine flatten(parameters, store, list)
        character(*), intent(in), optional :: parameters(:)
        character(kind=c_char), allocatable, target, intent(out) :: store(:, :)
        type(c_ptr), allocatable, intent(out) :: list(:)
        integer :: i
        list = [c_null_ptr]
        if (.not. present(parameters)) return
        allocate (store(len(parameters) + 1, size(parameters)))
        do i = 1, size(parameters)
            store(:len_trim(parameters(i)) + 1, i) = transfer(c_text(parameters(i)), store(:, i))
        end do
        list = [(c_loc(store(1, i)), i=1, size(parameters)), c_null_ptr]
    end subroutine

    subroutine kprof_step_start(timer, name, parameters)
        type(c_ptr), intent(in) :: timer
        character(*), intent(in) :: name
        character(*), intent(in), optional :: parameters(:)
        character(kind=c_char), allocatable, target :: store(:, :)
        type(c_ptr), allocatable :: list(:)
        call flatten(parameters, store, list)
        call c_step_start(timer, c_text(name), list)
    end subroutine

    real(c_double) function kprof_step_switch(timer, name, parameters)
        type(c_ptr), intent(in) :: timer
        character(*), intent(in) :: name
        character(*), intent(in), optional :: parameters(:)
        character(kind=c_char), allocatable, target :: store(:, :)
        type(c_ptr), allocatable :: list(:)
        call flatten(parameters, store, list)
        kprof_step_switch = c_step_switch(timer, c_text(name), list)
    end function

    integer function kprof_timer_print(timer, with_total)
        type(c_ptr), intent(in) :: timer
        logical, intent(in) :: with_total
        kprof_timer_print = c_timer_print(timer, merge(1_c_int, 0_c_int, with_total))
    end function

    integer function kprof_timer_append(timer, path, with_total)
        type(c_ptr), intent(in) :: timer
        character(*), intent(in) :: path
        logical, intent(in) :: with_total
        kprof_timer_append = c_timer_append(timer, c_text(path), merge(1_c_int, 0_c_int, with_total))
    end function

end module
