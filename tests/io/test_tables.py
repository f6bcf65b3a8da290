"""Box files and kernel files as people save them."""

from pathlib import Path

import pytest

import pixlane as pl

BOXES = [[10, 20.5, 30, 40], [0, 7, 64, 48.25]]
KERNEL = [[1, -2.5, 0], [0.125, 4, 1]]


def saved(text):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "t.csv"


@pytest.mark.parametrize(
    "text",
    [
        "x,y,w,h\n10,20.5,30,40\n0,7,64,48.25\n",
        "10,20.5,30,40\n0,7,64,48.25",
        "\ufeffX, Y, Width, Height\r\n\r\n10, 20.5, 30, 40\r\n0, 7, 64, 48.25\r\n\r\n",
        "10,20.5,30,40\r0,7,64,48.25\r",
        "sep=;\nx;y;w;h\n10;20,5;30;40\n0;7;64;48,25\n;;;\n",
        "x\ty\tw\th\n10\t20,5\t30\t40\n0\t7\t64\t48,25\n",
        "x\ty\tw\th\r\n10\t20.5\t30\t40\r\n0\t7\t64\t48.25\r\n".encode("utf-16"),
        "  10  20.5  30  40\n   0     7  64  48.25\n",
        "10,0 20,5 30,0 40,0\n0,0 7,0 64,0 48,25\n",
        '"x","y","w","h"\n"10","20,5","30","40"\n"0","7","64","48,25"\n',
        "Boxes of camera 3, taken at 12:00\nh,w,y,x\n40,30,20.5,10\n48.25,64,7,0\n",
        "My boxes,,,\n10,20.5,30,40,\n0,7,64,48.25,\n",
        "x1,y1,x2,y2\n10,20.5,40,60.5\n0,7,64,55.25\n",
        "x0 y0 x1 y1\n10 20.5 40 60.5\n0 7 64 55.25\n",
        "width,height,class,xmin,ymin,xmax,ymax\n640,480,a cat,10,20.5,40,60.5\n640,480,dog,0,7,64,55.25\n",
        "left (px);top (px);right (px);bottom (px)\n10;20.5;40;60.5\n0;7;64;55.25\n",
        "cx,cy,w,h\n25,40.5,30,40\n32,31.125,64,48.25\n",
        ",bbox_x,bbox_y,bbox_w,bbox_h,score\n0,10,20.5,30,40,0.9\n1,0,7,64,48.25,\n",
        "# y x w h\n2.05e+01 1.0e+01 3.0e+01 4.0e+01\n# checked\n7 0 64 48.25 # odd\n",
        "# x1 y1 x2 y2\n10,20.5,40,60.5\n0,7,64,55.25\n",
        "# format: h,w,y,x\n40,30,20.5,10\n48.25,64,7,0\n",
        "id,x,y,w,h\n#1,10,20.5,30,40\n#2,0,7,64,48.25\n",
        "\ufeffx,y,w,h,\U0001f600\n10,20.5,30,40\n0,7,64,48.25\n".encode("utf-16-be"),
    ],
)
def test_every_spelling_gives_the_same_boxes(text):
    table = pl.read_boxes(saved(text))
    assert (table.boxes.tolist(), table.frames) == (BOXES, [])


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("frame,x,y,w,h\n3,10,20.5,30,40\n1,0,7,64,48.25", ["3", "1"]),
        ('x;y;w;h;Filename\n10;20,5;30;40;"a;b.png"\n0;7;64;48,25;c d.png', ["a;b.png", "c d.png"]),
        ("my cam.png,10,20.5,30,40\nb.png,0,7,64,48.25", ["my cam.png", "b.png"]),
        ("10,20.5,30,40,0\n0,7,64,48.25,1", ["0", "1"]),
        ("0 10 20.5 30 40\n0 0 7 64 48.25", ["0", "0"]),
        ("#1.png,10,20.5,30,40\ncam # 2.png,0,7,64,48.25", ["#1.png", "cam # 2.png"]),
    ],
)
def test_the_frame_column(text, frames):
    table = pl.read_boxes(saved(text))
    assert (table.boxes.tolist(), table.frames) == (BOXES, frames)


def test_the_format_asked_for_is_that_of_a_file_with_no_header():
    assert pl.read_boxes(saved("1,2,3,4"), format="xyxy").boxes.tolist() == [[1, 2, 3, 4]]
    assert pl.read_boxes(saved("x,y,w,h\n1,2,3,4"), format="xyxy").boxes.tolist() == [[1, 2, 4, 6]]


@pytest.mark.parametrize("text", ["", "x,y,w,h\n", "x;y;w;h\n", "# nothing found\n"])
def test_no_boxes(text):
    assert pl.read_boxes(saved(text)).boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,w,h\n1,2,3,4\n\n1,2,three,4", "line 4: 'three' in column 3 is not a number"),
        ("1O,2,3,4\n1,2,3,4", "line 1: '1O' in column 1"),
        ("x,y,w,h\na,b,3,4\n1,2,3,4", "line 2: 'a' in column 1"),
        ("x,y,w,h\n1,2,3", "line 2: it has 3 columns"),
        ("x,y,w,h\n1,5,2,3,4", "line 2: it has 5 columns"),
        ("x,y,size\n1,2,3", "line 1: the header must name"),
        ("5,10,20,30,40\n7,1,2,3,4", "line 1: it is not clear.*add a header"),
        ("hello", "line 1: this is neither"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        ("x,y,w,h\n1,2,3,4".encode("utf-16")[:-1], "UTF-16 is damaged"),
        ("x,y,w,h\n#N/A,1,2,3\n4,5,6,7", "line 2: '#N/A' in column 1"),
        ("#DIV/0!,#DIV/0!,#REF!,#REF!\n4,5,6,7", "line 1: '#DIV/0!' in column 1"),
        ("NA,NA,3,4\n4,5,6,7", "line 1: 'NA' in column 1"),
        ("1px,2px,3px,4px\n4,5,6,7", "line 1: '1px' in column 1"),
        ("row,col,rows,cols\n4,5,6,7", "line 1: the header must name"),
        ('x,y,w,h\n"1,200",5,"1,024",7', "line 2: '1,200' in column 1 could have a thousands separator"),
        ("x;y;w;h\n1.200;5,5;10;7", "line 2: '1.200' in column 1 could have a thousands separator"),
        ("1.200;5;10;7", "line 1: '1.200' in column 1 could have a thousands separator"),
        ("cx,cy,w,h\n0.5,0.5,0.2,0.1", "line 2: the boxes look like fractions"),
    ],
)
def test_a_wrong_box_file_gives_the_line_and_the_cause(text, message):
    with pytest.raises(OSError, match=rf"^t\.csv: .*{message}"):
        pl.read_boxes(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "1,-2.5,0\n0.125,4,1\n",
        "\ufeffSharpening kernel 3\r\n\r\n1;-2,5;0\r\n0,125;4;1\r\n",
        "a\tb\tc\n1\t\u22122.5\t0\n1/8\t+4\t1\n",
        "# from savetxt\n1.0e+00 -2.5e+00 0.0e+00\n1.25e-01 4.0e+00 1.0e+00\n",
        "1 -2,5 0\n0,125 4 1\n",
        ",0,1,2\n0,1,-2.5,0\n1,0.125,4,1\n",
        "[[1, -2.5, 0], [0.125, 4, 1]]",
        "[[1, -2.5, 0],\n [0.125, 4, 1]]\n",
        "[[ 1.    -2.5    0.   ]\n [ 0.125  4.     1.   ]]\n",
        "[1 -2.5 0; 0.125 4 1]\n",
        "1,\u20132.5,0\n0.125,4,1\n",
        '"","V1","V2","V3"\n"1",1,-2.5,0\n"2",0.125,4,1\n',
        "#made by hand, version 2\n1,000;-2,5;0\n0,125;4;1\n",
    ],
)
def test_every_spelling_gives_the_same_kernel(text):
    assert pl.read_kernel(saved(text)).tolist() == KERNEL


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,1\n2,4\n", "line 2: this row has 2 weights"),
        ("1,x,1\n2,4,2\n", "line 1: 'x' in column 2"),
        ("1,2,1\n2,,2\n", "line 2: '' in column 2"),
        ("1,1/0\n", "line 1: '1/0' in column 2"),
        ("just words\n", "no rows of numbers"),
        (",1,0\n1,-4,1\n0,1,0\n", "line 1: '' in column 1"),
        (",1,2\n1,4,5\n2,5,8\n", "line 1: '' in column 1"),
        ("#N/A,1,0\n1,-4,1\n", "line 1: '#N/A' in column 1"),
        ("1\n#VALUE!\n1\n", "line 2: '#VALUE!' in column 1"),
        ("\u20141,\u20142,\u20141\n0,0,0\n", "line 1: '\u20141' in column 1"),
        ("x,y,1\n2,4,2\n", "line 1: 'x' in column 1"),
        ("1 2 1\n2,4,2\n1,2,1\n", "line 1: '1 2 1' in column 1"),
        ("0,1,2\n1,2,1\n2,4,2\n1,2,1\n", "line 1: this could be weights, or the columns' numbers"),
    ],
)
def test_a_wrong_kernel_file_gives_the_line_and_the_cause(text, message):
    with pytest.raises(OSError, match=message):
        pl.read_kernel(saved(text))
