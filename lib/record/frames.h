/* The process's frames: the iterations of its main loop. */
#pragma once

/* Ends the open frame, if any. */
void frames_end(void);

/* The same at exit, where it also notes it if the wanted frames never came. */
void frames_finish(void);
