/* Each marked call touches the bytes [FIRST, FIRST + SIZE) of a pinned page and must work as ever.
 * The arguments are the offsets of single bytes that a download writes meanwhile. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "transfers.h"

enum { FIRST = 100, SIZE = 16, PARTS = 40 };

ssize_t __read_chk(int file, void *to, size_t size, size_t room);
ssize_t __recv_chk(int file, void *to, size_t size, size_t room, int flags);
size_t __fread_chk(void *to, size_t room, size_t size, size_t count, FILE *file);
void *__memcpy_chk(void *to, const void *from, size_t size, size_t room);

static const char text[SIZE] = "fifteen letters";
static char *bytes, other[2 * SIZE];
static char **offsets;

/* Leaves the text in the buffer, and the downloads in flight. The stand-in runs them at the wait.
 */
static void prepare(void)
{
    WAIT();
    memcpy(bytes, text, SIZE);
    for (char **offset = offsets; *offset; offset++)
        DOWNLOAD(bytes - FIRST + strtol(*offset, NULL, 10), 1); /* DOWNLOAD */
}

#define USE(condition) (prepare(), EXPECT(condition))

static void use_memory_functions(void)
{
    USE(memcpy(other, bytes, SIZE) && !strcmp(other, text));
    USE(memmove(bytes, other, SIZE) == bytes);
    USE(__memcpy_chk(bytes, other, SIZE, SIZE) == bytes);
    USE(mempcpy(bytes, other, SIZE) == bytes + SIZE);
    USE(memset(bytes, 0, SIZE) == bytes);
    USE(memcmp(bytes, text, SIZE) == 0);
    USE(memchr(bytes, 0, 1000) == bytes + SIZE - 1);
    USE(memchr(bytes, '?', SIZE) == NULL);
    USE(strlen(bytes) == SIZE - 1);
    USE(strnlen(bytes, 1000) == SIZE - 1);
    USE(strchr(bytes, '?') == NULL);
    USE(strcmp(text, bytes) == 0);
    USE(strncmp(bytes, "fifteen letters!", 1000) < 0);
    USE(strcpy(bytes, text) == bytes); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
}

static void use_files(void)
{
    int file = memfd_create("file", 0);
    struct iovec parts[PARTS];

    /* Most are empty, so that the array is long. */
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = (struct iovec){bytes + (i < SIZE ? i : 0), i < SIZE};
    USE(write(file, bytes, SIZE) == SIZE);
    USE(pwrite(file, bytes, SIZE, 0) == SIZE);
    USE(pwritev64(file, parts, PARTS, 0) == SIZE);
    USE(pread(file, bytes, 1000, 0) == SIZE);
    USE(preadv(file, parts, PARTS, 0) == SIZE);
    USE(!lseek(file, 0, SEEK_SET) && read(file, bytes, 1000) == SIZE);
    USE(!lseek(file, 0, SEEK_SET) && readv(file, &(struct iovec){bytes, 1000}, 1) == SIZE);
    USE(!lseek(file, 0, SEEK_SET) && __read_chk(file, bytes, 1000, 1000) == SIZE);
    USE(syscall(SYS_pread64, file, bytes, 1000, 0) == SIZE);
    USE(getrandom(bytes, SIZE, 0) == SIZE);
    USE(getentropy(bytes, SIZE) == 0);

    prepare();
    EXPECT(read(-1, bytes, SIZE) == -1 && errno == EBADF);
    EXPECT(readv(file, (struct iovec *)(uintptr_t)file, 1) == -1 && errno == EFAULT);

    FILE *stream_of_file = fdopen(file, "r+");

    setvbuf(stream_of_file, NULL, _IONBF, 0);
    USE(!fseek(stream_of_file, 0, SEEK_SET) && fwrite(bytes, 4, SIZE / 4, stream_of_file) == 4);
    USE(!fseek(stream_of_file, 0, SEEK_SET) && fread(bytes, 2, 500, stream_of_file) == SIZE / 2);
    USE(!fseek(stream_of_file, 0, SEEK_SET) && __fread_chk(bytes, 99, 1, 99, stream_of_file) == 16);
    fclose(stream_of_file);
}

static void use_sockets(void)
{
    struct mmsghdr message = {{.msg_iov = &(struct iovec){bytes, SIZE}, .msg_iovlen = 1}, 0};
    int ends[2];

    EXPECT(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    USE(send(ends[0], bytes, SIZE, 0) == SIZE);
    USE(sendto(ends[0], bytes, SIZE, 0, NULL, 0) == SIZE);
    USE(sendmsg(ends[0], &message.msg_hdr, 0) == SIZE);
    USE(sendmmsg(ends[0], &message, 1, 0) == 1);
    USE(writev(ends[0], message.msg_hdr.msg_iov, 1) == SIZE);
    USE(recv(ends[1], bytes, 1000, 0) == SIZE);
    USE(__recv_chk(ends[1], bytes, 1000, 1000, 0) == SIZE);
    USE(recvfrom(ends[1], bytes, 1000, 0, NULL, NULL) == SIZE);
    USE(recvmsg(ends[1], &message.msg_hdr, 0) == SIZE);
    USE(recvmmsg(ends[1], &message, 1, 0, NULL) == 1);
}

int main(int argc, char **argv)
{
    (void)argc;
    offsets = argv + 1;
    open_gpu();
    bytes = pinned(PAGE) + FIRST;
    use_memory_functions();
    use_files();
    use_sockets();
    WAIT();
    return 0;
}
