/* A loader and `warpbee start` talk only if they belong to one user. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/meeting.h"
#include "support/test.h"

static bool poses_as_other_user;

/* The kernel still names the real user as the peer, so the test needs no second account. */
uid_t geteuid(void)
{
    return (uid_t)syscall(SYS_geteuid) + poses_as_other_user;
}

static void one_user_meets(void **state)
{
    (void)state;
    poses_as_other_user = false;
    int listener = meeting_listen(), client = meeting_connect(getpid());
    int server = meeting_accept(listener);

    assert_true(listener >= 0 && client >= 0 && server >= 0);
    close(server);
    close(client);
    close(listener);
}

static void a_loader_hangs_up_on_another_user(void **state)
{
    char byte;

    (void)state;
    poses_as_other_user = false;
    int listener = meeting_listen(), client = meeting_connect(getpid());

    assert_true(listener >= 0 && client >= 0);
    poses_as_other_user = true;
    assert_int_equal(meeting_accept(listener), -EACCES);
    assert_int_equal(recv(client, &byte, 1, 0), 0);
    close(client);
    close(listener);
}

static void start_refuses_the_socket_of_another_user(void **state)
{
    (void)state;
    poses_as_other_user = true;
    int listener = meeting_listen();

    assert_true(listener >= 0);
    assert_int_equal(meeting_connect(getpid()), -EACCES);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_user_meets),
        cmocka_unit_test(a_loader_hangs_up_on_another_user),
        cmocka_unit_test(start_refuses_the_socket_of_another_user),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
